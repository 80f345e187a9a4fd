"""The keeper's side of the bridge: outside clients (guests), and handing the browser to a person."""
