"""Spreadsheets for `wf map`: reading .xlsx, and writing results as .xlsx or .csv."""
