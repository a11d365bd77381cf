"""Running an elementwise formula on checked, broadcast arguments, as fast as pays."""
