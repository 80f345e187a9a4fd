// The live view. Each module listens to the connection for what it shows, and sends what it takes.

import './state.js';
import './status.js';
import './toolbar.js';
import './mouse.js';
import './touch.js';
import './fit.js';
import './clipboard.js';
import './prompts.js';
import { connect } from './connection.js';
import { focusPage } from './keyboard.js';

connect();
focusPage();
