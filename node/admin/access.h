// Who may see what over HTTP.
#pragma once

#include <memory>

#include "node/admin/http_server.h"

namespace holdfast {

class Acl;
struct Settings;
struct User;

// Whether the Host header is one that another site cannot point at this server. Without this check
// a page could re-resolve its own name to our address, and read our answers as its own.
bool IsOwnHost(const HttpRequest& request, const Settings& settings);

// Whether the request arrived at a loopback address.
bool CameToLoopback(const HttpRequest& request);

// The user whose credentials the request has, or without any the default user if that needs no
// password. Cookies and Basic authentication, which a browser adds unasked, count for nothing.
Result<std::shared_ptr<const User>> Authenticate(const HttpRequest& request,
                                                 const Settings& settings, Acl& acl);

}  // namespace holdfast
