"""All that is fitted in closed form, none of which is in the paper."""
