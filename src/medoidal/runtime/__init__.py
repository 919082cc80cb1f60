"""What everything else runs on: compilation, vector lanes, threads, memory and the clock."""
