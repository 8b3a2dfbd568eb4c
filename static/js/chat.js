// A conversation's page.

import "./composer.js";
import "./follow.js";
import "./menu.js";
import "./socket.js";
import "./tabs.js";
