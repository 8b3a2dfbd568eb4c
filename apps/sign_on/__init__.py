"""Single sign-on by OpenID Connect. Nothing imports it unless an issuer is set."""
