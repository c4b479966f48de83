# A provider can reach what this file lists, and nothing else. `random` needs nothing.

grant "rest" {
  source = "builtin:rest"

  http "http://127.0.0.1:8080" {
    paths = ["/projects/**", "/accounts/**", "/version"]

    # Cofferdam attaches the token once a request has left the sandbox.
    credential {
      bearer = env("API_TOKEN")
    }
  }
}

grant "local" {
  source = "builtin:local"

  dir "out" {
    write = true
  }
}
