package release

import (
	_ "embed"
	"strings"

	"agentcontroller/shared/shellrules"
)

// The installers, which a gateway serves at its root.
const (
	ShellInstaller      = "install.sh"
	PowerShellInstaller = "install.ps1"
	// InstallerType lets a browser show a script to whoever wants to read it first.
	InstallerType = "text/plain; charset=utf-8"
)

var (
	//go:embed install.sh
	shellTemplate string
	//go:embed install.ps1
	powerShellTemplate string
)

// Installers lists the scripts' names.
func Installers() []string { return []string{ShellInstaller, PowerShellInstaller} }

// Source is where an installer gets the program.
type Source struct {
	// Downloads is the address of the folder with the archives and their checksums.
	Downloads string
	// Gateway is what a connect code is for. A release address has none.
	Gateway string
}

// FromGateway is the source of the installers that a gateway serves.
func FromGateway(address string) Source {
	return Source{Downloads: address + strings.TrimSuffix(Path, "/"), Gateway: address}
}

// Installer writes one of Installers. Whatever the addresses hold stays text in it.
func (s Source) Installer(name string) []byte {
	template := shellTemplate
	quote := shellrules.SingleQuote
	if name == PowerShellInstaller {
		template = powerShellTemplate
		quote = quoteForPowerShell
	}
	// Git on Windows may have checked the template out with its own line ends.
	return []byte(strings.NewReplacer("'@DOWNLOADS@'", quote(s.Downloads), "'@GATEWAY@'", quote(s.Gateway), "\r\n", "\n").Replace(template))
}

// quoteForPowerShell also doubles the curly quotes, which end a string there just as the straight one does.
func quoteForPowerShell(text string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(text) + "'"
}
