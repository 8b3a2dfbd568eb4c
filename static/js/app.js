// What every page with a sidebar needs.

import "./inbox.js";
import "./shortcuts.js";
