"""The command line. Each command's code loads only when it runs, so that `--help` is quick."""
