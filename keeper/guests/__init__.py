"""Outside clients and people in the browser: the keeper's side of the bridge."""
