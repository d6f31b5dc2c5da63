"""What is known of senders: their history in labeled mail, the user's sent mail, and the allow
and block lists. It bounds the log-odds that a message's content gives."""
