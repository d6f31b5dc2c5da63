"""bogofilter's interface, which desktop mail programs call: its output forms and its operations."""
