"""Emulates a viewport, device, location or colour scheme in a tab."""

import re

from cloakctl.contract.browser.devices import DEVICES
from cloakctl.contract.browser.instruments import Device, Emulated, Emulator
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage


class CdpEmulator(Emulator):
    def __init__(self, page: CdpPage) -> None:
        self.current = Emulated()
        self._page = page
        self._major = ""
        page.for_each_session(lambda session: self._apply_to(session, Emulated()))

    async def apply(self, wanted: Emulated) -> None:
        page, before = self._page, self.current
        root = page.link.root
        if wanted.device:
            self._major = re.findall(r"\d+", (await root.send("Browser.getVersion"))["product"])[0]
        if bool(wanted.geo) != bool(before.geo):
            setting = "granted" if wanted.geo else "prompt"
            await root.send("Browser.setPermission", permission={"name": "geolocation"}, setting=setting)
        self.current = wanted
        for session in page.sessions:
            self._apply_to(session, before)
        await page.round_trip()

    def _apply_to(self, session: CdpSession, before: Emulated) -> None:
        now = self.current
        device = DEVICES[now.device] if now.device else None
        if (now.viewport, now.device) != (before.viewport, before.device):
            if not device:
                session.post("Emulation.setUserAgentOverride", userAgent="")
            if not device and not now.viewport and session is self._page.session:
                session.post("Emulation.clearDeviceMetricsOverride")
            self._page.context.prepare(session)  # The profile's own identity, which what follows may replace.
            self._set_device(session, now.viewport, device)
        if now.geo != before.geo:
            place = {"latitude": now.geo[0], "longitude": now.geo[1], "accuracy": 20} if now.geo else {}
            session.post(f"Emulation.{'set' if place else 'clear'}GeolocationOverride", **place)
        if now.offline != before.offline:
            unthrottled = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
            session.post("Network.emulateNetworkConditions", offline=now.offline, **unthrottled)
        if now.color_scheme != before.color_scheme:
            scheme = {"name": "prefers-color-scheme", "value": now.color_scheme or ""}
            session.post("Emulation.setEmulatedMedia", features=[scheme])

    def _set_device(self, session: CdpSession, viewport: tuple[int, int] | None, device: Device | None) -> None:
        session.post("Emulation.setTouchEmulationEnabled", enabled=bool(device), maxTouchPoints=5)
        if device:
            session.post(
                "Emulation.setUserAgentOverride",
                userAgent=device.user_agent.format(major=self._major),
                platform=device.platform,
                userAgentMetadata=_android_hints(device) if device.model else None,
            )
        size = viewport or (device and (device.width, device.height))
        if size and session is self._page.session:
            shape = {"deviceScaleFactor": device.scale if device else 0, "mobile": bool(device)}
            session.post("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1], **shape)


def _android_hints(device: Device) -> Message:
    return {
        "platform": "Android",
        "platformVersion": "14.0.0",
        "architecture": "",
        "model": device.model,
        "mobile": True,
    }
