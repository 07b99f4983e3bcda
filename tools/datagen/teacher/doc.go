// Package teacher calls the models that write and check records: OpenAI-compatible chat servers and SystemOne
// servers. It owns their addresses and keys, the bound on calls in flight, retries, and the reading of replies.
//
// It may import bench/wire, and bench/target for SystemOne's shapes.
package teacher
