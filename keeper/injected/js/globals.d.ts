// Globals that the DOM's typings lack, and those that these scripts keep in a world of their own.

interface NavigateEvent extends Event {
  readonly destination: { url: string; sameDocument: boolean };
  readonly downloadRequest: string | null;
}

declare var navigation:
  | {
      addEventListener(
        type: 'navigate',
        listener: (event: NavigateEvent) => void,
        options?: AddEventListenerOptions,
      ): void;
    }
  | undefined;
declare var showOpenFilePicker: ((options?: { multiple?: boolean }) => Promise<object[]>) | undefined;
declare var showDirectoryPicker: (() => Promise<object>) | undefined;

declare var cookiesChanged: ((url: string) => void) | undefined; // A binding.
declare var mutingHover: AbortController | undefined;
declare var savingBlobs: AbortController | undefined;
declare var pasted: { strings: Record<string, string>; hasFiles: boolean } | undefined;
