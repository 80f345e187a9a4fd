"""The options of `open` that a running Chromium is told over CDP, before it loads any page."""

from cloakctl.contract.options import OpenOptions
from cloakctl.contract.origin_options import parse_permission
from cloakctl.engines.extensions import OTHER_FOLDER
from keeper.drivers.cdp.link import CdpError, CdpLink
from keeper.drivers.cdp.origin_headers import add_origin_headers
from registry.errors import LaunchFailed


async def apply_options(link: CdpLink, options: OpenOptions) -> None:
    if options.header:
        await add_origin_headers(link, options.origin_headers)
    for origin, name in map(parse_permission, options.permission or ()):
        try:
            await link.root.send("Browser.setPermission", permission={"name": name}, setting="granted", origin=origin)
        except CdpError as error:
            hint = "Give `open` the others alone, or --permission '' to forget them all."
            raise LaunchFailed(f"The browser cannot grant {name} to {origin}: {error.reason}", hint) from None
    for folder in options.extension or ():
        try:  # Google Chrome ignores --load-extension, and Chromium does not say when it fails.
            await link.root.send("Extensions.loadUnpacked", path=folder)
        except CdpError as error:
            raise LaunchFailed(
                f"The browser cannot load the extension in {folder}: {error.reason}", OTHER_FOLDER
            ) from None
