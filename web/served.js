// Starts the page on what `weft view` serves. Traces that it follows have no outline of their own.

import { showFailure, start } from "./app.js";
import { Follower } from "./follower.js";
import { ask, servedSource } from "./server.js";

ask("outline")
  .then((outline) => (outline ? start(servedSource(outline)) : new Follower().run()))
  .catch(showFailure);
