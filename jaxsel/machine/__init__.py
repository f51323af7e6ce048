"""What depends on the hardware: devices, their tuning, compiled programs and the clock."""
