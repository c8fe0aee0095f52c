"""Running GPU code: one layer for the `mgpu*` wrappers, over a device or an emulator."""
