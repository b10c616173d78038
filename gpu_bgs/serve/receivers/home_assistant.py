"""The messages from which Home Assistant's MQTT discovery makes a device for each camera."""

import json
from typing import Any

import gpu_bgs
from gpu_bgs.serve.names import safe_name, short_hash
from gpu_bgs.serve.receivers.camera_status import DIRECTIONS, CameraLayout, line_topic, zone_topic


def discovery_messages(prefix: str, site_topic: str, camera: str, layout: CameraLayout) -> dict[str, str]:
    """Payloads by topic: motion and occupancy of the camera and each zone, line counts, and the snapshot."""
    camera_topic = f"{site_topic}/{safe_name(camera)}"
    device = f"gpu-bgs_{safe_name(camera)}_{short_hash(camera_topic)}"
    server_is_up = [{"topic": f"{site_topic}/status"}]
    camera_is_up = [*server_is_up, {"topic": f"{camera_topic}/availability"}]
    messages = {}

    def announce(platform: str, topic: str, name: str, availability: list[Any], **fields: str) -> None:
        entity = topic.replace("/", "_")
        config = {
            "name": name,
            "unique_id": f"{device}_{entity}",
            "image_topic" if platform == "image" else "state_topic": f"{camera_topic}/{topic}",
            "availability": availability,
            "availability_mode": "all",
            "device": {"identifiers": [device], "name": camera, "model": "gpu-bgs camera"},
            "origin": {"name": "gpu-bgs", "sw_version": gpu_bgs.__version__},
        }
        messages[f"{prefix}/{platform}/{device}/{entity}/config"] = json.dumps(config | fields)

    for kind in ("motion", "occupancy"):
        announce("binary_sensor", kind, kind.capitalize(), camera_is_up, device_class=kind)
        for zone in layout.zones:
            announce(
                "binary_sensor", zone_topic(zone, kind), f"{zone} {kind}", camera_is_up, device_class=kind
            )
    for line in layout.lines:
        for direction in DIRECTIONS:
            name = f"{line} crossings to the {direction}"
            fields = {"state_class": "total_increasing", "icon": "mdi:counter"}
            announce("sensor", line_topic(line, direction), name, server_is_up, **fields)
    if layout.has_snapshots:
        announce("image", "snapshot", "Last snapshot", server_is_up, content_type="image/jpeg")
    return messages
