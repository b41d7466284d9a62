"""What erasing a member needs beyond their own rows. `coding.erasure` puts it together."""
