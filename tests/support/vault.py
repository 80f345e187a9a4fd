"""A login for the vault's tests."""

USERNAME = "ada@example.com"
MARKER = "Xq7MARKERz9"  # No encoding but Base64 changes it.
PASSWORD = f"a_b*c <&>'\"\\ é~+{MARKER}"
SEED = "MFRGGZDFMZTWQ2LKNNWG23TPOBYXE43U"
