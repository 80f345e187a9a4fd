"""What every part of the keeper may use: waiting, sockets and the log."""
