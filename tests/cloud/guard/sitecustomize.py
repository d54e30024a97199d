"""Python imports this at start-up, once ``loopback.install`` has put its folder on the path."""

if __name__ == "sitecustomize":
    import loopback

    loopback.install()
