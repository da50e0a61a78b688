package settings

// Parts are the settings of what agents hand back.
type Parts struct {
	MaxLaptopFileBytes uint64 `env:"MAX_LAPTOP_FILE_BYTES" envDefault:"2147483648" doc:"Total size of the files and apps that one machine's agents have sent."`
}
