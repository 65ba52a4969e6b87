"""The speaker embedding that extraction, verification and identification share."""
