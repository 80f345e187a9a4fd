import { createRoot } from 'react-dom/client';
import * as A from 'react-aria-components';
import { CITIES, MANY_CITIES, mount } from './decoys.js';

mount(`<style>.react-aria-Popover { background: white; border: 1px solid } .react-aria-ListBox { max-height: 200px; width: 200px; overflow: auto }
  .react-aria-SliderTrack { height: 20px; background: silver } .react-aria-SliderThumb { width: 20px; height: 20px; top: 50%; background: red }
  i { display: inline-block; width: 14px; height: 14px; border: 1px solid }</style>`);
const chosen = {};
const note = (name) => (value) => (chosen[name] = value?.calendar ? String(value) : value);
const items = (names) => names.map((name) => <A.ListBoxItem key={name} id={name}>{name}</A.ListBoxItem>);
createRoot(mount()).render(<>
  <A.Select onSelectionChange={note('Select')}>
    <A.Label>Select</A.Label><A.Button><A.SelectValue /></A.Button><A.Popover><A.ListBox>{items(CITIES)}</A.ListBox></A.Popover>
  </A.Select>
  <A.Select onSelectionChange={note('Virtual')}>
    <A.Label>Virtual</A.Label><A.Button><A.SelectValue /></A.Button>
    <A.Popover><A.Virtualizer layout={A.ListLayout} layoutOptions={{ rowHeight: 25 }}><A.ListBox>{items(MANY_CITIES)}</A.ListBox></A.Virtualizer></A.Popover>
  </A.Select>
  <A.ComboBox onSelectionChange={note('Combo')}>
    <A.Label>Combo</A.Label><A.Input /><A.Button>▼</A.Button><A.Popover><A.ListBox>{items(CITIES)}</A.ListBox></A.Popover>
  </A.ComboBox>
  <A.Slider defaultValue={10} onChangeEnd={note('Level')}><A.Label>Level</A.Label><A.SliderTrack><A.SliderThumb /></A.SliderTrack></A.Slider>
  <A.Checkbox onChange={note('Agree')}><i /> Agree</A.Checkbox>
  <A.RadioGroup aria-label="Size" onChange={note('Size')}><A.Radio value="s"><i /> Small</A.Radio><A.Radio value="l"><i /> Large</A.Radio></A.RadioGroup>
  <A.NumberField defaultValue={1} onChange={note('Count')}><A.Label>Count</A.Label><A.Input /></A.NumberField>
  <A.DateField onChange={note('Day')}><A.Label>Day</A.Label><A.DateInput>{(segment) => <A.DateSegment segment={segment} />}</A.DateInput></A.DateField>
  <A.DateField granularity="minute" onChange={note('Moment')}><A.Label>Moment</A.Label><A.DateInput>{(segment) => <A.DateSegment segment={segment} />}</A.DateInput></A.DateField>
  <A.MenuTrigger>
    <A.Button>Actions</A.Button>
    <A.Popover><A.Menu onAction={note('Actions')}>{CITIES.map((name) => <A.MenuItem key={name} id={name}>{name}</A.MenuItem>)}</A.Menu></A.Popover>
  </A.MenuTrigger>
</>);
window.truth = () => chosen;
