package dense

// Every arm64 CPU has the instructions that are used here.
const vectorised = true
