"""What the CDP driver can do beyond the common primitives. Add a new feature to `FEATURES`."""

from cloakctl.contract.browser.instruments import Camera, Console, Emulator, InitScripts, Printer, Routes, Traffic
from cloakctl.contract.browser.keeper import Windows
from keeper.drivers.cdp.context import CdpFeatures
from keeper.drivers.cdp.features.camera import CdpCamera
from keeper.drivers.cdp.features.console import CdpConsole
from keeper.drivers.cdp.features.emulator import CdpEmulator
from keeper.drivers.cdp.features.guests import CdpGuestServer
from keeper.drivers.cdp.features.http_auth import CdpHttpAuth
from keeper.drivers.cdp.features.init_scripts import CdpInitScripts
from keeper.drivers.cdp.features.interceptor import CdpInterceptor
from keeper.drivers.cdp.features.passkeys import CdpAuthenticator
from keeper.drivers.cdp.features.printer import CdpPrinter
from keeper.drivers.cdp.features.routes import CdpRoutes
from keeper.drivers.cdp.features.targets import CdpBlankPages, CdpWindows
from keeper.drivers.cdp.features.traffic import CdpTraffic
from keeper.drivers.features import Authenticator, BlankPages, GuestServer, HttpAuth, Interceptor

FEATURES = CdpFeatures(
    browser={
        Authenticator: CdpAuthenticator,
        BlankPages: CdpBlankPages,
        GuestServer: CdpGuestServer,
        HttpAuth: CdpHttpAuth,
        Interceptor: CdpInterceptor,
        Windows: CdpWindows,
    },
    page={
        Camera: CdpCamera,
        Console: CdpConsole,
        Emulator: CdpEmulator,
        InitScripts: CdpInitScripts,
        Printer: CdpPrinter,
        Routes: CdpRoutes,
        Traffic: CdpTraffic,
    },
    eager=(Traffic,),
)
