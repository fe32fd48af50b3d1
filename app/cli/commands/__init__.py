"""One module per subcommand, each with `register(commands)`. Heavy imports wait until a command runs."""
