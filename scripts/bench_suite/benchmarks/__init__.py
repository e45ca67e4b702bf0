"""One module for each benchmark. The runner finds them, and calls `measure(workspace)` in each."""
