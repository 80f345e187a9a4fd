import Quill from 'quill';
import 'quill/dist/quill.snow.css';
import { mount } from './decoys.js';

const [other, editor] = ['Other', 'Source'].map((placeholder) =>
  new Quill(mount('<div><p>old one</p><p><b>old</b> two</p></div>').firstChild, { theme: 'snow', placeholder }));
window.other = () => other.getText().slice(0, -1);
window.truth = () => editor.getText().slice(0, -1);
