// Package datagen has larger models write and cross-check training records. It owns the three pipelines, their rules
// for keeping a label, the runner that they share, and the folder that a run leaves.
//
// It may import schema, engine/records, engine/leak, tools/progress and its own teacher package.
package datagen
