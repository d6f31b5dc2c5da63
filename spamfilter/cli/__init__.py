"""The command line. Commands parse options, call the API and print; they hold no logic."""
