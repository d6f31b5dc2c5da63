"""Classification at delivery time: the pipe filter, the daemon and the folder sorter.
No failure here may lose a message, change it or prevent its delivery."""
