"""The wire protocol of spamd, the SpamAssassin daemon, which spamc and Exim use."""
