"""The verbs, by topic. These modules load on every full CLI call, so they import anything heavy where it is used."""
