"""Telling other systems of a site's events: webhooks, and MQTT with Home Assistant's discovery."""
