"""Who may do what: keys for programs; passwords, links and sessions for people."""
