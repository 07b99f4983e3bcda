// Package dense is float32 linear algebra on the host, for what is small beside the trunk: adapters, heads and the
// backward pass between its products. A row of a result depends on that row of the left side alone.
//
// It imports nothing of deg's.
package dense
