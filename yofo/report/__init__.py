"""What people read: the HTML report, and the output formats of `yofo explain`."""
