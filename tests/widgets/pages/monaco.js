import { mount } from './decoys.js';

// Its own build, which loads itself. `editContext` picks between the two ways in which it takes keys.
window.require.config({ paths: { vs: '/npm/monaco-editor/min/vs' } });
window.require(['vs/editor/editor.main'], () => {
  const [other, editor] = ['Other', 'Source'].map((ariaLabel) => {
    const host = mount();
    host.style.height = '200px';
    const editContext = !location.search.includes('textarea');
    return monaco.editor.create(host, { value: 'old one\n  old two', language: 'python', ariaLabel, editContext });
  });
  window.editor = editor;
  window.other = () => other.getValue();
  window.truth = () => editor.getValue();
});
