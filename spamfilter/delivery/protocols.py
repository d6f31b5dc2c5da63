"""The registry of the protocols that `spamfilter serve` supports."""

# Name -> "module:function" of its ConnectionHandler. Only the selected module is imported.
PROTOCOLS = {
    "spamd": "spamfilter.delivery.spamd.handlers:handle_connection",
}
