import ace from 'ace-builds';
import 'ace-builds/src-noconflict/mode-python';
import { mount } from './decoys.js';

const [other, editor] = ['Other', 'Source'].map((label) => {
  const host = mount();
  host.style.height = '200px';
  const made = ace.edit(host, { value: 'old one\n  old two', mode: 'ace/mode/python', textInputAriaLabel: label });
  made.textInput.setAriaLabel();
  return made;
});
window.other = () => other.getValue();
window.truth = () => editor.getValue();
