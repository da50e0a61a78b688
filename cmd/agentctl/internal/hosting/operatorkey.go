package hosting

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"agentcontroller/cmd/agentctl/internal/config"
)

// operatorLoginBytes is more than any login takes, so that the next fits in the same room.
const operatorLoginBytes = 512

// publishOperatorLogin writes over the file that the last server left, which works on a full disk too.
func publishOperatorLogin(dataDir string, operator config.Login) error {
	content, err := json.Marshal(operator)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	withdrawOperatorLogin(dataDir) // a crash leaves it in place
	file, err := os.OpenFile(spareLoginPath(dataDir), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_ = file.Chmod(0o600) // a copy of the folder may have widened it, and some file systems have no modes
	_, err = fmt.Fprintf(file, "%-*s", operatorLoginBytes, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(spareLoginPath(dataDir), config.OperatorLoginPath(dataDir))
}

// withdrawOperatorLogin keeps the file's room on the disk. Its key ends with the server.
func withdrawOperatorLogin(dataDir string) {
	_ = os.Rename(config.OperatorLoginPath(dataDir), spareLoginPath(dataDir)) // there may be none
}

func spareLoginPath(dataDir string) string { return config.OperatorLoginPath(dataDir) + ".spare" }
