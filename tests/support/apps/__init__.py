"""Apps that others wrote, each started on loopback with fresh data and one known user.

    with gitea.start() as app:
        profile.navigate(app.url)  # Sign in as app.user, with app.password.
        app.api("GET", "/user/repos")

By hand: `.venv/bin/python -m tests.support.apps gitea`.
Each is installed on first use, into `.apps/` or `$TEST_APPS_DIR`.
"""

from tests.support.apps import allauth_site, django_admin, gitea, jupyterlab, nicegui, node_red

ALL = {
    "allauth": allauth_site,
    "django_admin": django_admin,
    "gitea": gitea,
    "jupyterlab": jupyterlab,
    "nicegui": nicegui,
    "node_red": node_red,
}
