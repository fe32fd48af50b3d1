"""What DIDH-Net and PadDH share: where they begin, and the maps that their networks work on."""
