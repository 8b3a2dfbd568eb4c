// A conversation's page.

import "./cards.js";
import "./changes.js";
import "./composer.js";
import "./earlier.js";
import "./follow.js";
import "./menu.js";
import "./modes.js";
import "./socket.js";
import "./tabs.js";
import "./timeline.js";
