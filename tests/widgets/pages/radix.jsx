import { Checkbox, DropdownMenu, Select, Slider, Switch } from 'radix-ui';
import { createRoot } from 'react-dom/client';
import { CITIES, mount } from './decoys.js';

const chosen = {};
const note = (name) => (value) => (chosen[name] = value);
const popup = { background: 'white', border: '1px solid' };
createRoot(mount()).render(<form>
  <Select.Root onValueChange={note('Select')}>
    <Select.Trigger aria-label="Select"><Select.Value placeholder="Choose" /></Select.Trigger>
    <Select.Portal><Select.Content style={popup}><Select.Viewport>
      {CITIES.map((name) => <Select.Item key={name} value={name}><Select.ItemText>{name}</Select.ItemText><Select.ItemIndicator>✓</Select.ItemIndicator></Select.Item>)}
    </Select.Viewport></Select.Content></Select.Portal>
  </Select.Root>
  <Slider.Root defaultValue={[10]} max={1000} step={5} onValueChange={([value]) => note('Level')(value)} style={{ position: 'relative', display: 'flex', height: 20 }}>
    <Slider.Track style={{ flexGrow: 1, background: 'silver' }} />
    <Slider.Thumb aria-label="Level" style={{ display: 'block', width: 20, height: 20, background: 'red' }} />
  </Slider.Root>
  <label><Checkbox.Root onCheckedChange={note('Agree')} style={{ width: 20, height: 20 }}><Checkbox.Indicator>✓</Checkbox.Indicator></Checkbox.Root> Agree</label>
  <Switch.Root aria-label="Dark" onCheckedChange={note('Dark')} style={{ width: 40, height: 20 }} />
  <DropdownMenu.Root>
    <DropdownMenu.Trigger>Actions</DropdownMenu.Trigger>
    <DropdownMenu.Portal><DropdownMenu.Content style={popup}>
      {CITIES.map((name) => <DropdownMenu.Item key={name} onSelect={() => note('Actions')(name)}>{name}</DropdownMenu.Item>)}
      <DropdownMenu.CheckboxItem checked={false} onCheckedChange={note('Wrap')}>Wrap</DropdownMenu.CheckboxItem>
    </DropdownMenu.Content></DropdownMenu.Portal>
  </DropdownMenu.Root>
</form>);
window.truth = () => chosen;
