"""What a run of the command found, and the HTML page that presents it."""
