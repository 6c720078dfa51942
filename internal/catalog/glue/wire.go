package glue

// A request holds the members of every operation that xlate calls. Each sets its own.
type request struct {
	CatalogID           string         `json:"CatalogId,omitzero"`
	DatabaseName        string         `json:",omitzero"`
	Name                string         `json:",omitzero"`
	TableName           string         `json:",omitzero"`
	DatabaseInput       *databaseEntry `json:",omitzero"`
	TableInput          *tableInput    `json:",omitzero"`
	VersionID           string         `json:"VersionId,omitzero"`
	SkipArchive         bool           `json:",omitzero"`
	PartitionInputList  []partition    `json:",omitzero"`
	PartitionsToDelete  []partition    `json:",omitzero"`
	ExcludeColumnSchema bool           `json:",omitzero"`
	MaxResults          int            `json:",omitzero"`
	NextToken           string         `json:",omitzero"`
}

// An answer holds the members that xlate reads of any operation's.
type answer struct {
	DatabaseList []databaseEntry
	TableList    []tableEntry
	Table        *tableEntry
	Partitions   []partition
	Errors       []partitionError
	NextToken    string
}

type databaseEntry struct{ Name string }

type tableEntry struct {
	tableInput
	VersionID string `json:"VersionId"`
}

type tableInput struct {
	Name              string
	Description       string            `json:",omitzero"`
	Owner             string            `json:",omitzero"`
	Retention         int32             `json:",omitzero"`
	TableType         string            `json:",omitzero"`
	Parameters        map[string]string `json:",omitzero"`
	PartitionKeys     []column          `json:",omitzero"`
	StorageDescriptor storageDescriptor `json:",omitzero"`
}

type storageDescriptor struct {
	Columns      []column  `json:",omitzero"`
	Location     string    `json:",omitzero"`
	InputFormat  string    `json:",omitzero"`
	OutputFormat string    `json:",omitzero"`
	SerdeInfo    serdeInfo `json:",omitzero"`
}

type serdeInfo struct {
	SerializationLibrary string            `json:",omitzero"`
	Parameters           map[string]string `json:",omitzero"`
}

type column struct {
	Name       string
	Type       string            `json:",omitzero"`
	Comment    string            `json:",omitzero"`
	Parameters map[string]string `json:",omitzero"`
}

type partition struct {
	Values            []string
	StorageDescriptor storageDescriptor `json:",omitzero"`
}

type partitionError struct {
	PartitionValues []string
	ErrorDetail     *struct{ ErrorCode, ErrorMessage string }
}
